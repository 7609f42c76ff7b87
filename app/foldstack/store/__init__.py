"""What outlives a process: records in a database, and the files that they own."""
