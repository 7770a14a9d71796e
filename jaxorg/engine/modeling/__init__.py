"""What a model is: modules, parameters, schedules, stimuli and the protocol."""
