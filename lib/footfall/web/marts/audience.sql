-- One row for each day, counter, dimension and value, as seen on a session's first event.
SELECT date, CounterID AS counter_id, dimension, value, count() AS sessions, uniqExact(ClientID) AS visitors
FROM $sessions
ARRAY JOIN
    ['device', 'browser', 'system', 'country', 'city'] AS dimension,
    [toString(device), toString(browser), toString(system), toString(country), toString(city)] AS value
WHERE $session_days
GROUP BY date, counter_id, dimension, value
