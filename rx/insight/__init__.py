"""What logs can tell: traces, statistics, rewards and exports. Nothing here changes a goal."""
