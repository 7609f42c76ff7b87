"""Persistent state: the database records, their files, the job queue and worker heartbeats."""
