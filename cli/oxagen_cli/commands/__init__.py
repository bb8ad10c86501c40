"""One module for each command or small group. They parse and print; the curator and the collector decide."""
