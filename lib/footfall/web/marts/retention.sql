-- One row for each period, counter and cohort: how many of the visitors who began in `cohort` came in `date`'s period.
-- `date` and `cohort` are days, or the Mondays of weeks. With `periods_since` 0, the row gives the cohort's size.
WITH visitors AS (
    SELECT
        CounterID,
        minIf(date, arrayExists((kind, page) -> $begins, event_types, event_paths) AS is_beginning) AS first_date,
        groupUniqArrayIf(date, arrayExists((kind, page) -> $returns, event_types, event_paths)) AS dates
    FROM $sessions
    WHERE $known_visitors
    GROUP BY CounterID, ClientID
    HAVING max(is_beginning)
),

activity AS (
    SELECT
        CounterID,
        length,
        if(length = 7, toMonday(first_date), first_date) AS cohort,
        arrayJoin(arrayDistinct(arrayMap(
            day -> if(length = 7, toMonday(day), day), arrayPushFront(arrayFilter(day -> day > first_date, dates), first_date)
        ))) AS date
    FROM visitors
    ARRAY JOIN [1, 7] AS length
)

SELECT
    date,
    CounterID AS counter_id,
    if(length = 7, 'week', 'day') AS period,
    cohort,
    toInt32(intDiv(date - cohort, length)) AS periods_since,
    toBool(date + length - 1 <= {complete_through:Date}) AS is_complete,
    count() AS visitors
FROM activity
WHERE $session_days
GROUP BY date, counter_id, length, cohort
