"""What a job is: its parameters, modes and models. The add-on imports all but `job_file`."""
