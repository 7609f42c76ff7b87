"""From each kind of source to Cells. A file is known by its content, never by its name."""
