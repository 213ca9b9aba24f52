echo hello from the skill
