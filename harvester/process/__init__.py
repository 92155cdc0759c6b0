"""What only the owner of a process may do: handle its signals, and tune its garbage collector."""
