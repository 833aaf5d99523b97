"""Running jobs: job files, renders on one machine or a cluster, their history and their videos."""
