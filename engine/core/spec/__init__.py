"""What a job is: the `Job` itself, its plain-data form, and the tables of parameters, modes and models."""
