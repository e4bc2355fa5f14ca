-- One row for each day and counter. Events count on their EventDate, and sessions on the day on which they start.
-- `revenue` is in the currency of most of the day's orders; the mart `revenue` has them all.
WITH activity AS (
    SELECT
        EventDate AS date,
        CounterID AS counter_id,
        count() AS events,
        uniqExactIf(ClientID, ClientID != 0) AS visitors,
        countIf(EventType = 'pageview') AS pageviews,
        countIf(ClientID = 0) AS events_without_visitor
    FROM $events
    WHERE $event_days
    GROUP BY date, counter_id
),

visits AS (
    SELECT
        date,
        CounterID AS counter_id,
        count() AS sessions,
        countIf(events = 1 AND pageviews = 1) AS bounces,
        sum(duration_seconds) AS duration_seconds
    FROM $sessions
    WHERE $session_days
    GROUP BY date, counter_id
),

arrivals AS (
    SELECT first_date AS date, CounterID AS counter_id, count() AS new_visitors
    FROM (SELECT CounterID, min(date) AS first_date FROM $sessions WHERE $known_visitors GROUP BY CounterID, ClientID)
    GROUP BY date, counter_id
),

sales AS (
    SELECT date, counter_id, sum(purchases) AS all_purchases, max((purchases, currency, revenue)) AS main
    FROM ($revenue)
    GROUP BY date, counter_id
)

SELECT
    activity.date AS date,
    activity.counter_id AS counter_id,
    events,
    visitors,
    sessions,
    pageviews,
    all_purchases AS purchases,
    main.3 AS revenue,
    main.2 AS currency,
    new_visitors,
    bounces / nullIf(sessions, 0) AS bounce_rate,
    duration_seconds / nullIf(sessions, 0) AS mean_duration_seconds,
    toUInt64(all_purchases - main.1) AS purchases_in_other_currencies,
    events_without_visitor
FROM activity
LEFT JOIN visits ON visits.date = activity.date AND visits.counter_id = activity.counter_id
LEFT JOIN arrivals ON arrivals.date = activity.date AND arrivals.counter_id = activity.counter_id
LEFT JOIN sales ON sales.date = activity.date AND sales.counter_id = activity.counter_id
