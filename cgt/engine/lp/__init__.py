"""Linear and mixed-integer programs, solved by HiGHS or by a PuLP solver."""
