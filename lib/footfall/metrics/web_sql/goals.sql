-- One row for each day, counter and goal. Completions count on their own day, and sessions on the day of their start.
SELECT date, counter AS counter_id, goal, events AS completions, sessions
FROM ($goals)
WHERE completions + sessions > 0
