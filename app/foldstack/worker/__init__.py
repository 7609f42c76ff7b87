"""The training worker, and the child process in which it runs each job."""
