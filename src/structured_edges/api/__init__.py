"""The public functions: each checks its arguments and joins the stages below."""
