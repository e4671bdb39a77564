"""Every time in this file is invented. Only the formats are those of the benchmark programs."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import counts
import estimates

from . import targets
from .machine import SOURCE
from .results import Point, Results, Row, read_context, read_points, read_rows
from .runner import Record, Runner
from .speed_goals import GOALS, Sources
from .stages import fastest_host_kernels
from .summary import write_report
from .text import markdown, shell_command
from .time_model import Recorded, Run, Source, Times

MACHINE = {"gpu": "Card <1>", "host": "Processor", "commit": "0", "date": "today"}
TO_CSR = "assembly_cuda mesh_48/saddle_to_csr"
RUN = (sys.executable, "-B", str(SOURCE / "benchmarks/run.py"))

needs_matplotlib = unittest.skipUnless(find_spec("matplotlib"), "matplotlib is not installed")
needs_markdown_it = unittest.skipUnless(find_spec("markdown_it"), "markdown-it-py is not installed")


def entry(name: str, time: float, error: str = "", **counters: float) -> dict[str, object]:
    name += "/iterations:1/manual_time"
    failure = {"error_occurred": True, "error_message": error} if error else {}
    head = {"name": name, "run_name": name, "run_type": "iteration", "threads": 1}
    times = {"iterations": 1, "real_time": time, "cpu_time": 999.0, "time_unit": "us"}
    return {**head, **failure, **times, **counters}


def benchmark_out(*entries: dict[str, object]) -> str:
    context = {"caches": [{"level": 1}], "copy_GB_per_s": "1000.000000", "device": "Card"}
    return json.dumps({"context": context, "benchmarks": entries}, indent=2)


def assembly(**microseconds: float) -> str:
    return benchmark_out(
        *(entry(f"mesh_48/{route}", t, ns_per_triplet=t / 100) for route, t in microseconds.items())
    )


def sweep_line(series: str, order: int, ours: float, cublas: float, copy: float = 1) -> str:
    kernel = "entry" if series == "gemm" else "thread"
    return (
        f'{{"series": "{series}, double, column_major", "order": {order}, "chosen": "{kernel}", '
        f'"copy_ns": {copy:f}, "ns": {{"automatic": {ours:f}, "cuBLAS": {cublas:f}, '
        f'"{kernel}": {ours:f}}}}}\n'
    )


def results_of(rows: str = "", lines: str = "") -> Results:
    results = Results()
    results.add(read_rows("assembly_cuda", rows), read_points(lines))
    return results


def figure(results: Results, what: str) -> targets.Figure:
    return next(each for each in targets.figures(results)["GPU"] if each.what.startswith(what))


def texts(svg: Path) -> set[str]:
    found = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return {"".join(text.itertext()) for text in found}


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder = Path(temporary.name)


class Reading(unittest.TestCase):
    def test_a_row_is_the_median_of_its_repetitions(self) -> None:
        mean = entry("a/b", 4) | {"run_type": "aggregate"}
        text = benchmark_out(*(entry("a/b", t, rate=1 / t) for t in (9, 1, 2)), mean)
        self.assertEqual(
            read_rows("p", text), [Row("p", "a/b", 2e-6, {"rate": 0.5}, "", [9e-6, 1e-6, 2e-6])]
        )
        self.assertEqual(read_context(text)["copy_GB_per_s"], "1000.000000")

    def test_a_cuda_row_keeps_the_time_of_each_call(self) -> None:
        text = benchmark_out(entry("a", 2, rate=5) | {"label": "4.000000, 1.000000, 2.000000"})
        expected = Row("p", "a", 2e-6, {"rate": 5}, raw_seconds=[4e-6, 1e-6, 2e-6])
        self.assertEqual(read_rows("p", text), [expected])

    def test_failed_and_rehearsed_rows_have_no_time(self) -> None:
        text = benchmark_out(entry("a", 1, "wrong"), entry("b", 1, per_triplet=1))
        self.assertEqual(read_rows("p", text)[0], Row("p", "a", error="wrong"))
        self.assertEqual(read_rows("p", text, timed=False)[1], Row("p", "b"))

    def test_a_file_cut_anywhere_keeps_its_whole_rows(self) -> None:
        rows = benchmark_out(entry("a", 1), entry("b", 2))
        lines = sweep_line("gemm", 1, 1, 1) + sweep_line("gemm", 2, 1, 1)
        counts = [len(read_rows("p", rows[:end])) for end in range(len(rows) + 1)]
        self.assertEqual((sorted(counts), set(counts)), (counts, {0, 1, 2}))
        self.assertEqual([point.order for point in read_points(lines[:-2])], [1])

    def test_the_host_tuner_names_the_fastest_kernel(self) -> None:
        times = {"s/4/x": 1, "s/4/y": 2, "s/8/x": 4, "s/8/y": 3, "g/x/2": 2, "g/y/2": 1}
        rows = [Row("p", name, time) for name, time in times.items()]
        self.assertEqual(fastest_host_kernels(rows), ["p s: x at 4; y at 8", "p g: y at 2"])


class Targets(unittest.TestCase):
    def test_without_rows_nothing_is_met(self) -> None:
        verdicts = {each.verdict for group in targets.figures(Results()).values() for each in group}
        self.assertEqual(verdicts, {"not measured"})

    def test_the_fastest_peer_counts(self) -> None:
        for cub, verdict in ((26, "met"), (24, "MISSED")):
            rows = assembly(saddle_to_csr=10, cub_chain=cub, thrust_chain=90, cusparse_chain=70)
            found = figure(results_of(rows), TO_CSR)
            self.assertAlmostEqual(found.ratio or 0, cub / 10)
            self.assertEqual(found.verdict, verdict)

    def test_an_absent_peer_might_have_been_the_fastest(self) -> None:
        rows = assembly(saddle_to_csr=1, thrust_chain=90, cusparse_chain=70)
        self.assertEqual(figure(results_of(rows), TO_CSR).verdict, "not measured")

    def test_a_users_matrix_has_a_ratio_and_no_target(self) -> None:
        rows = benchmark_out(entry("mine/saddle_refresh", 1, of_copy_bandwidth=0.5))
        found = figure(results_of(rows), "assembly_cuda mine/")
        self.assertEqual((found.ratio, found.verdict), (0.5, ""))

    def test_a_solve_is_judged_by_the_geometric_mean_of_every_order(self) -> None:
        tiny = "".join(sweep_line("solve, lu", n, 1, 900) for n in range(1, 9))
        lines = [sweep_line("solve, lu", n, 1, 2 if n % 2 else 8) for n in range(9, 33)]
        what = "solve_cuda lu, geometric mean of orders 9 to 32"
        whole = figure(results_of(lines=tiny + "".join(lines)), what)
        self.assertAlmostEqual(whole.ratio or 0, 4)
        self.assertEqual(whole.verdict, "met")
        self.assertEqual(figure(results_of(lines="".join(lines[1:])), what).verdict, "not measured")

    def test_cholesky_is_beside_the_faster_vendor_route_at_each_order(self) -> None:
        lu = "".join(sweep_line("solve, lu", n, 7, 2 if n % 2 else 50) for n in range(1, 9))
        cholesky = "".join(sweep_line("solve, cholesky", n, 1, 8) for n in range(1, 9))
        cholesky = cholesky.replace("cuBLAS", "cuSOLVER")
        what = "solve_cuda cholesky"
        self.assertAlmostEqual(figure(results_of(lines=lu + cholesky), what).ratio or 0, 4)
        self.assertEqual(figure(results_of(lines=cholesky), what).verdict, "not measured")

    def test_other_steps_and_float_have_ratios_and_no_target(self) -> None:
        lines = "".join(sweep_line("solve_factored, lu", n, 1, 3) for n in range(1, 9))
        results = results_of(lines=lines.replace("double", "float"))
        found = figure(results, "solve_cuda solve_factored, lu, float")
        self.assertAlmostEqual(found.ratio or 0, 3)
        self.assertEqual(found.verdict, "")
        self.assertEqual(figure(results, "solve_cuda lu").verdict, "not measured")

    def test_a_few_large_systems_are_judged_by_the_whole_calls_time(self) -> None:
        for nanoseconds, verdict in ((112_000, "met"), (113_000, "MISSED")):
            line = sweep_line("solve, lu", 205, nanoseconds, 1)
            results = results_of(lines=line.replace("major", "major, batch_of_4"))
            self.assertEqual(figure(results, "solve_cuda lu, 4 of order 205").verdict, verdict)

    def test_a_gemm_order_that_passes_by_bandwidth_still_shows_as_a_loss(self) -> None:
        times = {6: 9.95, 7: 9, 8: 8}
        lines = "".join(sweep_line("gemm", n, 10, times.get(n, 50), 9) for n in range(1, 9))
        self.assertEqual(figure(results_of(lines=lines), "gemm_cuda, worst").verdict, "met")
        self.assertEqual(figure(results_of(lines=lines), "gemm_cuda, lowest of the 2 ").ratio, 0.8)

    def test_gemm_needs_the_speed_up_or_the_bandwidth_at_each_order(self) -> None:
        fast = "".join(sweep_line("gemm", n, 10, 50) for n in range(1, 8))
        for copy, verdict in ((9, "met"), (8, "MISSED")):
            found = figure(results_of(lines=fast + sweep_line("gemm", 8, 10, 11, copy)), "gemm")
            self.assertEqual((found.ratio, found.verdict), (1.1, verdict))

    def test_a_cycle_may_take_as_long_as_nine_products(self) -> None:
        for cycle, verdict in ((8.9, "met"), (9.1, "MISSED")):
            results = Results()
            times = {"poisson_100/spmv": 1, "poisson_100/cycle": cycle}
            results.add(Row("cycle_cuda", name, time) for name, time in times.items())
            self.assertEqual(figure(results, "cycle_cuda poisson_100").verdict, verdict)

    def test_the_sources_still_have_the_names(self) -> None:
        for comparison in targets.GPU + targets.HOST:
            stem = comparison.program.replace("batched_", "solve_").replace(
                "indexing_cuda", "three"
            )
            code = "".join(file.read_text() for file in SOURCE.glob(f"benchmarks/*/{stem}*"))
            names = " ".join({comparison.ours, *comparison.peers} - {targets.COPY})
            for word in set(re.findall(r"[A-Za-z]\w+", names)) - {"threads"}:
                self.assertIn(word, code, comparison.program)


class Counting(unittest.TestCase):
    def test_the_librarys_kernels_are_found_within_any_inline_namespace(self) -> None:
        chosen = counts.in_library("fold_kernel")
        for scope in ("6detail", "9x86_64_v36detail", "2v16detail4cuda"):
            self.assertTrue(chosen(f"_ZN6saddle{scope}11fold_kernelIdEEvT_"), scope)
        self.assertFalse(chosen("_ZN6saddle2v16detail11scan_kernelIdEEvT_"))
        self.assertFalse(chosen("_ZN6saddle5bench4wrapINS_6detail11fold_kernelEEEvT_"))


def invented(time: Callable[[Run, int], float]) -> Source:
    def source(run: Run) -> Times:
        return {str(n): time(run, n) for n in run.orders} or {"call": time(run, 0), "copy": 1}

    return source


class Estimating(unittest.TestCase):
    def line(self, name: str, now: Callable[[Run, int], float], before: float = 100) -> str:
        [goal] = [goal for goal in GOALS if goal.name.startswith(name)]
        sources = Sources(invented(now), invented(lambda *_: before))
        return estimates.line(goal, [find(sources) for find in goal.estimates])

    def test_a_goal_is_met_only_at_both_scales(self) -> None:
        for at_64, verdict in ((120, "met by estimate"), (119, "MISSED")):

            def time(run: Run, _: int, at_64: int = at_64) -> float:
                return {32: 130, 64: at_64}[run.scale] if "cub_chain" in run.flags else 100

            line = self.line("to_csr over CUB, power law", time)
            self.assertRegex(line, rf"1.300 K=32 +{at_64 / 100:.3f} K=64 .* {verdict}$")

    def test_one_slower_order_is_named_and_misses(self) -> None:
        line = self.line("LU over 76a35d7, worst of 65", lambda _, n: 125 if n == 90 else 10)
        self.assertRegex(line, r"0.800 K=132 \[90\].*MISSED")

    def test_the_transposed_peer_follows_from_the_earlier_estimate(self) -> None:
        self.assertRegex(self.line("transposed", lambda *_: 50), r"0.62 +1.240 .*met by")

    def test_large_systems_count_the_whole_call_and_a_cliff_misses(self) -> None:
        self.assertRegex(self.line("large lu, 4", lambda *_: 112), r" 451 full size .*MISSED")
        self.assertIn("met by", self.line("large lu, steepest", lambda _, n: n**3))
        cliff = self.line("large lu, steepest", lambda _, n: n**3 * (2 if n > 256 else 1))
        self.assertRegex(cliff, r"2.000 full size \[257\].*MISSED")

    def test_the_recorded_estimates_serve_every_goal(self) -> None:
        sources = Sources(invented(lambda *_: 1), Recorded(estimates.BEFORE))
        for goal in GOALS:
            for find in goal.estimates:
                self.assertGreater(find(sources).value, 0, goal.name)


@needs_matplotlib
class Plots(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.plots = import_module("report.plots")

    def test_rings_sit_on_the_chosen_kernel(self) -> None:
        lines = "".join(sweep_line("gemm", n, n * n, 500) for n in (4, 1, 2))
        [axes] = self.plots.sweep_plot(*results_of(lines=lines).sweeps.popitem(), "").axes
        curves = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
        self.assertEqual(curves["entry"], [[1, 1], [2, 4], [4, 16]])
        self.assertEqual(curves["cuBLAS"], [[1, 500], [2, 500], [4, 500]])
        self.assertEqual(axes.collections[0].get_offsets().tolist(), curves["entry"])

    def test_each_route_has_a_bar_as_long_as_its_time(self) -> None:
        results = results_of(assembly(cub_chain=200, saddle_to_csr=100, thrust_chain=400))
        times = self.plots.assembly_times(results, "assembly_cuda")
        [axes] = self.plots.assembly_plot("", times, "").axes
        widths = {bars.get_label(): bars[0].get_width() for bars in axes.containers}
        self.assertEqual(widths, {"saddle_to_csr": 1, "cub_chain": 2, "thrust_chain": 4})

    def test_a_plot_names_its_machine_and_a_rehearsal_is_not_drawn(self) -> None:
        rehearsed = re.sub(r"\d+\.\d+", "null", sweep_line("solve, lu", 1, 1, 1))
        points = read_points(rehearsed + sweep_line("gemm", 1, 1, 2))
        [name] = self.plots.draw([Record("batched", MACHINE, points=points)], self.folder)
        self.assertEqual(name, "gemm-double-column_major")
        self.assertIn("Card <1>", texts(self.folder / f"{name}.svg"))


class Running(InFolder):
    def complete(self, stage: Callable[[Runner], None], limit: float = 60) -> Record:
        with contextlib.redirect_stdout(io.StringIO()):
            Runner(Record("gpu", dict(MACHINE)), self.folder, limit).complete(stage)
        return Record.load(self.folder / "gpu.json")

    def test_a_hung_command_and_its_child_leave_time_for_the_next(self) -> None:
        def stage(runner: Runner) -> None:
            runner.run("hung", ["sh", "-c", "sleep 600 & wait"], later=9)
            runner.record.tuning.append(runner.run("next", ["echo", "ran"]))

        record = self.complete(stage, limit=4)
        self.assertEqual(record.tuning, ["ran\n"])
        self.assertRegex("".join(record.failures), "^hung: stopped after [^:]*$")

    def test_a_stage_that_breaks_still_reports_what_it_measured(self) -> None:
        def stage(runner: Runner) -> None:
            rows = assembly(saddle_to_csr=10, cub_chain=30, thrust_chain=90, cusparse_chain=70)
            runner.record.rows += read_rows("assembly_cuda", rows)
            raise ValueError("broken")

        self.complete(stage)
        self.assertRegex(write_report(self.folder), rf"{TO_CSR}, .*\| 3.00 +\| 2.5 +\| met")
        self.assertIn("gpu: ValueError: broken", (self.folder / "report.md").read_text())

    def test_the_report_keeps_every_raw_time_and_names_the_widest_spread(self) -> None:
        row = Row("p", "steady", 1e-5, raw_seconds=[1e-5, 1.1e-5, 1e-5])
        point = Point("gemm", 8, "entry", 1, {"entry": 2000}, {"entry": [3000, 2000, 1000]})
        Record("gpu", MACHINE, rows=[row], points=[point]).save(self.folder / "gpu.json")
        write_report(self.folder)
        self.assertEqual(
            (self.folder / "times.tsv").read_text().splitlines()[1:],
            [
                "gpu\tp steady\t10\t10\t11\t0.1000\t10 11 10",
                "gpu\tgemm, order 8, entry\t2\t1\t3\t1.0000\t3 2 1",
            ],
        )
        self.assertRegex((self.folder / "report.md").read_text(), r"55.0% +\| 100.0% +\| gemm")

    def test_a_failed_stage_sets_the_exit_status_and_the_next_one_runs(self) -> None:
        folders = [f"--build={self.folder}", f"--output={self.folder}"]
        for stages, status in ((["host", "tune-host"], 1), (["report"], 0), (["hots"], 2)):
            ended = subprocess.run([*RUN, *folders, *stages], capture_output=True, check=False)
            self.assertEqual(ended.returncode, status, stages)
        self.assertIn("No such file", Record.load(self.folder / "tune-host.json").failures[0])


# A file's stem, and how a reader should see it.
ODD_NAMES = {
    name.encode(): name
    for name in (
        *("<b>x", "a|b", "a\\|b", "[x](y)", "&lt;", "*x*", "_x_", "~~x~~", "`id`", "www.x.org"),
        *("²", "行列", "{}", "%s", "$\\frac$", "$(id)", "it's", '"x"', "-rf", "#", "x\\"),
    )
} | {
    b"two\nlines": r"two\x0alines",
    b"\x1b[31mred\r": r"\x1b[31mred\x0d",
    b"caf\xe9": r"caf\xe9",
    b"caf\xe8": r"caf\xe8",
    "a\u202eb".encode(): r"a\xe2\x80\xaeb",
}

# It names its rows after the matrices, and escapes no more of them than Google Benchmark does.
STAND_IN = r"""
import os, pathlib, sys
flags = [argument.partition("=")[::2] for argument in sys.argv[1:]]
rows = []
for stem in (os.fsencode(pathlib.Path(file).stem) for flag, file in flags if flag == "--matrix"):
    os.write(1, stem + b"\n")
    for plain, escaped in zip(b'\\"\n\r', b'\\"nr'):
        stem = stem.replace(bytes([plain]), bytes([92, escaped]))
    for route, time in (b"saddle_to_csr", 1), (b"eigen", 2):
        rows.append(b'{"run_name": "%s/%s/threads:1", "run_type": "iteration", "real_time": %d, '
                    b'"time_unit": "s", "per_triplet": 1e-9}' % (stem, route, time))
pathlib.Path(dict(flags)["--benchmark_out"]).write_bytes(b'{"benchmarks": [%s]}' % b",".join(rows))
"""


class UsersText(InFolder):
    def run_script(self, *arguments: str | Path, **environment: str) -> tuple[int, str]:
        """Whatever it is given, run.py must print only plain lines, and no traceback."""
        ended = subprocess.run(
            [*RUN, f"--build={self.folder}", f"--output={self.folder}", *arguments],
            env=os.environ | environment,
            capture_output=True,
            check=False,
        )
        terminal = (ended.stdout + ended.stderr).decode()
        self.assertTrue(terminal.replace("\n", "").isprintable(), terminal)
        self.assertNotRegex(terminal, "Traceback|Warning")
        return ended.returncode, terminal

    def matrix(self, stem: bytes) -> str:
        file = self.folder / os.fsdecode(stem + b".mtx")
        file.touch()
        return f"--matrix={file}"

    def time(self, stems: Iterable[bytes], **environment: str) -> tuple[str, str]:
        """Runs the host stage on a stand-in, and returns the terminal's text and the report's."""
        program = self.folder / "benchmarks/sparse/assembly_host_benchmark"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!{sys.executable}{STAND_IN}")
        program.chmod(0o755)
        stage = ["host", "--program=assembly_host", *map(self.matrix, stems)]
        status, terminal = self.run_script(*stage, **environment)
        self.assertEqual(status, 0, terminal)
        return terminal, (self.folder / "report.md").read_text(encoding="utf-8")

    def test_markup_is_escaped_and_ordinary_names_are_left_alone(self) -> None:
        self.assertEqual(markdown("<b>a|b[x](y)$1$_"), r"&lt;b&gt;a\|b\[x\](y)\$1\$\_")
        self.assertEqual(markdown("mesh_48/eigen/threads:1"), "mesh_48/eigen/threads:1")

    @needs_markdown_it
    def test_a_markdown_reader_shows_each_name_as_plain_text(self) -> None:
        failures = list(map(os.fsdecode, ODD_NAMES))
        Record("gpu", MACHINE, failures).save(self.folder / "gpu.json")
        _, report = self.time(ODD_NAMES)
        reader = import_module("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
        lines = [token.children for token in reader.parse(report) if token.children]
        plain = {line[0].content for line in lines if [part.type for part in line] == ["text"]}
        for shown in ODD_NAMES.values():
            self.assertIn(f"assembly_host {shown}/saddle_to_csr/threads:1", plain)
            self.assertIn(f"gpu: {shown}", plain)

    @needs_matplotlib
    def test_a_plot_shows_each_name_as_plain_text(self) -> None:
        self.assertIn("(plots/assembly_host.svg)", self.time(ODD_NAMES)[1])
        labels = texts(self.folder / "plots/assembly_host.svg")
        self.assertEqual(set(ODD_NAMES.values()) - labels, set())

    def test_every_name_keeps_its_ratio_in_any_locale(self) -> None:
        for encoding in ("utf-8", "ascii"):
            _, report = self.time(ODD_NAMES, PYTHONIOENCODING=encoding, LC_ALL="C", PYTHONUTF8="0")
            self.assertEqual(report.count("| 2.00 "), len(ODD_NAMES))

    def test_a_name_of_odd_digits_is_not_sorted_as_a_size(self) -> None:
        self.assertIn("assembly_host ²/saddle_to_csr", self.time(["²".encode()])[1])

    def test_bash_reads_a_recorded_command_back(self) -> None:
        stems = [*ODD_NAMES, b"it's\\\n1"]
        command = shell_command(["printf", r"%s\0", *map(os.fsdecode, stems)])
        self.assertTrue(command.isprintable())
        self.assertEqual(subprocess.check_output(["bash", "-c", command]).split(b"\0")[:-1], stems)

    def test_a_refused_argument_is_shown_as_plain_text(self) -> None:
        odd = os.fsdecode(b"\x1b[2J\xff")
        for arguments in (
            [odd],
            [f"--{odd}"],
            [f"--matrix={odd}"],
            ["--test=--clean-first"],
            [self.matrix(b"DISABLED_x")],
            [self.matrix(os.fsencode(odd))] * 2,
        ):
            self.assertEqual(self.run_script("report", *arguments)[0], 2, arguments)

    def test_without_matplotlib_only_the_plots_are_lost_and_it_says_so(self) -> None:
        for error in ("ModuleNotFoundError", "RuntimeError"):
            (self.folder / "matplotlib.py").write_text(f"raise {error}('no matplotlib')")
            terminal, report = self.time([b"mine"], PYTHONPATH=str(self.folder))
            self.assertIn(f"The plots were skipped ({error}: no matplotlib)", terminal)
            self.assertRegex(report, r"(?s)mine/saddle_to_csr.*\| 2.00 .*The plots were skipped")
            self.assertIn("mine/eigen", (self.folder / "raw/host-assembly_host.json").read_text())
