-- One row for each day, counter, attribution model, touch and currency. Within one model, sessions add up to the day's.
-- A session is counted in the currency of its first order, or under '' if it has none.
WITH touches AS (
    SELECT
        CounterID, ClientID, date, started_at, orders, currency,
        source IN ('', 'direct', 'internal') AND utm_source = '' AND referrer = ''
        OR arrayExists(site -> referrer = site OR endsWith(referrer, concat('.', site)), {excluded:Array(String)})
        AS is_direct,
        if(
            is_direct,
            ('direct', '', ''),
            (if(source = '', if(utm_source = '', 'referral', 'campaign'), source), if(utm_source = '', referrer, utm_source), utm_campaign)
        ) AS touch
    FROM $sessions
    WHERE $known_visitors
),

credited AS (
    SELECT
        CounterID, date, orders, currency, touch,
        first_value(touch) OVER history AS first_touch,
        argMax(touch, (NOT is_direct, started_at)) OVER history AS last_non_direct
    FROM touches
    WINDOW history AS (PARTITION BY CounterID, ClientID ORDER BY started_at ROWS UNBOUNDED PRECEDING)
)

SELECT
    date,
    CounterID AS counter_id,
    model,
    credit.1 AS source,
    credit.2 AS origin,
    credit.3 AS campaign,
    unit AS currency,
    countIf(unit = credited.currency) AS sessions,
    countIf(unit = credited.currency AND notEmpty(orders)) AS converting_sessions,
    sum(countEqual(orders.2, unit)) AS purchases,
    sum(arraySum(arrayFilter((amount, paid_in) -> paid_in = unit, orders.3, orders.2))) AS revenue
FROM credited
ARRAY JOIN ['session', 'first_touch', 'last_non_direct'] AS model, [touch, first_touch, last_non_direct] AS credit
ARRAY JOIN arrayDistinct(arrayPushFront(orders.2, toString(credited.currency))) AS unit
WHERE $session_days
GROUP BY date, counter_id, model, source, origin, campaign, unit
