"""What every other folder needs: errors for users, and safe writing."""
