"""Tools that ./dev runs."""
