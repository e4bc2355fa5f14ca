"""What the tests share: servers on loopback, ways to kill a job, and plain implementations to compare with."""
