"""One module per command. Each imports its heavy libraries when called, so that help is instant."""
