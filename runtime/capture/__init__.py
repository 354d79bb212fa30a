"""Reading frames from files, folders, cameras and streams."""
