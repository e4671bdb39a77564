"""The parts of compare.py, which runs saddle_qp beside PIQP."""
