"""One module a tool. A reader takes the origin and one path of `formats.SOURCES`, and yields `work`."""
