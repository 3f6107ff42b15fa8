"""Has a release write its files, and replays them with today's command on the test bed."""
