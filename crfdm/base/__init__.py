"""What every part uses: errors, checks, limits, files, text for a terminal, threads and clusters."""
