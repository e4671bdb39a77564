saddle_example_test(nlp)
