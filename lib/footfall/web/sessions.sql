-- One row for each session that starts between two days.
-- It is one SELECT, grouped by the shard key, so that each shard can run it on its own events and keep the result.
-- Sorting the steps' tuples orders them by time and then by event id.
WITH
    arraySort(groupArray((
        toInt64(UTCEventTime) * 1000000, WatchID, EventDate, toString(EventType), $path, VisitID, $orders,
        (
            LastTrafficSource, lower(domainWithoutWWW(Referer)), lower(domainWithoutWWW(URL)), UTMSource, UTMMedium,
            UTMCampaign, UTMContent, UTMTerm, DeviceCategory, Browser, OperatingSystemRoot, RegionCountry, RegionCity
        )
    ))) AS steps,
    steps.1 AS times,
    arrayMap(at -> $day, times) AS days,
    arrayMap(step -> $campaign, steps) AS campaigns,
    arrayMap(
        (at_us, previous_us, day, previous_day, campaign, session_campaign) -> $boundary,
        times, arrayShiftRight(times, 1), days, arrayShiftRight(days, 1), arrayMap(_ -> '', times), campaigns
    ) AS silences,
    -- Events at one instant share a session, so they share a campaign: the last in alphabetical order.
    arrayFlatten(arrayMap(
        same -> arrayWithConstant(length(same), arrayMax(same)),
        arraySplit((campaign, gap) -> gap != 0, campaigns, arrayDifference(times))
    )) AS shared,
    arrayMap(
        (at_us, previous_us, day, previous_day, campaign, session_campaign) -> $boundary,
        times, arrayShiftRight(times, 1), days, arrayShiftRight(days, 1), shared,
        arrayShiftRight(arrayFill((campaign, opens) -> opens OR campaign != '', shared, silences), 1)
    ) AS boundaries,
    arrayJoin(arrayFilter(
        run -> run[1].3 BETWEEN {first:Date} AND {last:Date}, arraySplit((step, opens) -> opens, steps, $opens)
    )) AS visit,
    concat(toString(CounterID), ':', toString(ClientID)) AS visitor,
    visit[1].1 AS start_us,
    visit[1].8 AS arrival,
    arrayFilter((page, kind) -> kind = 'pageview', visit.5, visit.4) AS pages,
    arrayFlatten(visit.7) AS bought

SELECT
    $session_id AS session_id,
    CounterID,
    ClientID,
    visit[1].3 AS date,
    arrayMax(visit.3) AS last_date,
    toDateTime(intDiv(start_us, 1000000), 'UTC') AS started_at,
    toDateTime(intDiv(visit[-1].1, 1000000), 'UTC') AS ended_at,
    intDiv(visit[-1].1 - start_us, 1000000) AS duration_seconds,
    length(visit) AS events,
    length(pages) AS pageviews,
    countEqual(visit.4, 'add_to_cart') AS cart_adds,
    length(bought) AS purchases,
    -- Currencies are never added together. `orders` has any in a second one.
    arraySum(arrayFilter((amount, unit) -> unit = bought[1].2, bought.3, bought.2)) AS revenue,
    bought[1].2 AS currency,
    if(empty(pages), visit[1].5, pages[1]) AS entry_page,
    if(empty(pages), visit[-1].5, pages[-1]) AS exit_page,
    arrival.1 AS source,
    if(arrival.2 = arrival.3, '', arrival.2) AS referrer,
    arrival.4 AS utm_source,
    arrival.5 AS utm_medium,
    arrival.6 AS utm_campaign,
    arrival.7 AS utm_content,
    arrival.8 AS utm_term,
    transform(arrival.9, [1, 2, 3, 4], ['desktop', 'phone', 'tablet', 'TV'], '') AS device,
    arrival.10 AS browser,
    arrival.11 AS system,
    arrival.12 AS country,
    arrival.13 AS city,
    arrayDistinct(visit.6) AS visit_ids,
    visit.2 AS event_ids,
    visit.3 AS event_dates,
    visit.4 AS event_types,
    visit.5 AS event_paths,
    bought AS orders
FROM ods.event_dist FINAL SAMPLE 1 / $parts OFFSET $part / $parts
WHERE ClientID != 0 AND EventDate BETWEEN {read_from:Date} AND {read_to:Date}
GROUP BY CounterID, ClientID
