"""What to ask for next: seeds, hints, the audit, priority, the budget and traps."""
