"""Who may enter: the lists, their schedules, and the decision for each visit."""
