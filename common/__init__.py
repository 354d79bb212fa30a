"""What every other folder needs: errors for users, safe writing, and knowing our own files."""
