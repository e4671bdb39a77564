file(APPEND "$ENV{SADDLE_TEST_SKIP_LOG}" "MPI is not installed\t${CASE}\n")
message("MPI is not installed")
