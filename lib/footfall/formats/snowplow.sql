-- title: Snowplow's enriched events
-- gives: hits
-- has columns: event_id, event, derived_tstamp, domain_userid
-- may have columns: collector_tstamp, domain_sessionid, event_name, se_action, contexts, unstruct_event
-- may have columns: page_url, page_title, page_referrer, mkt_source, mkt_medium, mkt_campaign, mkt_content, mkt_term
-- may have columns: mkt_clickid, mkt_network, useragent, br_lang, dvce_screenwidth, dvce_screenheight, geo_country, geo_city
-- may have columns: tr_orderid, tr_total, tr_currency, ti_orderid, ti_sku, ti_name, ti_category, ti_price, ti_quantity
-- may have columns: product_entities or contexts_com_snowplowanalytics_snowplow_ecommerce_product_1 or contexts_com_snowplowanalytics_snowplow_ecommerce_product_1_0_0
-- may have columns: transaction_entities or contexts_com_snowplowanalytics_snowplow_ecommerce_transaction_1 or contexts_com_snowplowanalytics_snowplow_ecommerce_transaction_1_0_0
-- may have columns: refund_entities or contexts_com_snowplowanalytics_snowplow_ecommerce_refund_1 or contexts_com_snowplowanalytics_snowplow_ecommerce_refund_1_0_0
-- may have columns: shop_action or unstruct_event_com_snowplowanalytics_snowplow_ecommerce_snowplow_ecommerce_action_1 or unstruct_event_com_snowplowanalytics_snowplow_ecommerce_snowplow_ecommerce_action_1_0_2
-- a line has: ^(?:[^\t\n]*\t){3}\d{4}-\d\d-\d\d [\d:.]+\t(?:[^\t\n]*\t){126}[^\t\n]*$
-- headerless columns: app_id, platform, etl_tstamp, collector_tstamp, dvce_created_tstamp, event, event_id, txn_id
-- headerless columns: name_tracker, v_tracker, v_collector, v_etl, user_id, user_ipaddress, user_fingerprint, domain_userid
-- headerless columns: domain_sessionidx, network_userid, geo_country, geo_region, geo_city, geo_zipcode, geo_latitude
-- headerless columns: geo_longitude, geo_region_name, ip_isp, ip_organization, ip_domain, ip_netspeed, page_url, page_title
-- headerless columns: page_referrer, page_urlscheme, page_urlhost, page_urlport, page_urlpath, page_urlquery
-- headerless columns: page_urlfragment, refr_urlscheme, refr_urlhost, refr_urlport, refr_urlpath, refr_urlquery
-- headerless columns: refr_urlfragment, refr_medium, refr_source, refr_term, mkt_medium, mkt_source, mkt_term, mkt_content
-- headerless columns: mkt_campaign, contexts, se_category, se_action, se_label, se_property, se_value, unstruct_event
-- headerless columns: tr_orderid, tr_affiliation, tr_total, tr_tax, tr_shipping, tr_city, tr_state, tr_country, ti_orderid
-- headerless columns: ti_sku, ti_name, ti_category, ti_price, ti_quantity, pp_xoffset_min, pp_xoffset_max, pp_yoffset_min
-- headerless columns: pp_yoffset_max, useragent, br_name, br_family, br_version, br_type, br_renderengine, br_lang
-- headerless columns: br_features_pdf, br_features_flash, br_features_java, br_features_director, br_features_quicktime
-- headerless columns: br_features_realplayer, br_features_windowsmedia, br_features_gears, br_features_silverlight
-- headerless columns: br_cookies, br_colordepth, br_viewwidth, br_viewheight, os_name, os_family, os_manufacturer
-- headerless columns: os_timezone, dvce_type, dvce_ismobile, dvce_screenwidth, dvce_screenheight, doc_charset, doc_width
-- headerless columns: doc_height, tr_currency, tr_total_base, tr_tax_base, tr_shipping_base, ti_currency, ti_price_base
-- headerless columns: base_currency, geo_timezone, mkt_clickid, mkt_network, etl_tags, dvce_sent_tstamp, refr_domain_userid
-- headerless columns: refr_dvce_tstamp, derived_contexts, domain_sessionid, derived_tstamp, event_vendor, event_name
-- headerless columns: event_format, event_version, event_fingerprint, true_tstamp
--
-- One row for each row, of the enriched TSV or of a warehouse's table. The TSV keeps an event's entities in the one
-- cell `contexts`, and a warehouse gives each kind a column.
WITH unpacked AS (
    SELECT
        *,
        if(event_name = 'snowplow_ecommerce_action', coalesce(
            shaped(shop_action, '{"type": "VARCHAR"}').type,
            shaped(unstruct_event, '{"data": {"data": {"type": "VARCHAR"}}}').data.data.type
        ), NULL) AS action,
        shaped(if(action IS NULL, NULL, contexts), '{"data": [{"schema": "VARCHAR", "data": "JSON"}]}').data AS entities,
        coalesce(
            to_json(shaped(product_entities, '["JSON"]')),
            to_json([e.data FOR e IN entities IF contains(e.schema, 'snowplow.ecommerce/product/')])
        ) AS listed,
        coalesce(
            shaped(transaction_entities, '["JSON"]')[1], shaped(refund_entities, '["JSON"]')[1],
            [e.data FOR e IN entities IF regexp_matches(e.schema, 'snowplow\.ecommerce/(transaction|refund)/')][1]
        ) AS sale
    FROM rows
),

events AS (
    SELECT
        *,
        CASE
            WHEN 'transaction' IN (event, action) THEN 'purchase'
            WHEN event = 'struct' THEN coalesce(se_action::VARCHAR, 'event')
            ELSE coalesce(action, event_name::VARCHAR, event)
        END AS kind,
        coalesce(event = 'transaction' OR action IN ('transaction', 'refund'), false) AS is_order,
        -- The original tracker sends each line of an order as an event of its own.
        CASE if(event = 'transaction_item', 'transaction', action)
            WHEN 'product_view' THEN 'detail' WHEN 'add_to_cart' THEN 'add' WHEN 'remove_from_cart' THEN 'remove'
            WHEN 'transaction' THEN 'purchase'
        END AS product_action,
        CASE
            WHEN event = 'transaction_item' THEN [{
                'id': ti_sku::VARCHAR, 'name': ti_name::VARCHAR, 'category': ti_category::VARCHAR,
                'price': ti_price::VARCHAR, 'quantity': ti_quantity::VARCHAR
            }]
            WHEN product_action IS NOT NULL THEN from_json(
                listed, '[{"id": "VARCHAR", "name": "VARCHAR", "category": "VARCHAR", "price": "VARCHAR", "quantity": "VARCHAR"}]'
            )
        END AS products
    FROM unpacked
)

SELECT
    nullif(id_of(event_id), 0) AS WatchID,
    id_of(domain_userid) AS ClientID,
    id_of(domain_sessionid) AS VisitID,
    coalesce(derived_tstamp::VARCHAR, collector_tstamp::VARCHAR) AS UTCEventTime,
    kind AS EventType,
    page_url AS URL, page_title AS Title, page_referrer AS Referer,
    mkt_source AS UTMSource, mkt_medium AS UTMMedium, mkt_campaign AS UTMCampaign,
    mkt_content AS UTMContent, mkt_term AS UTMTerm,
    coalesce(mkt_clickid IS NOT NULL AND mkt_network = 'Google', false) AS HasGCLID,
    useragent AS UserAgent, br_lang AS BrowserLanguage,
    try_cast(dvce_screenwidth AS USMALLINT) AS ScreenWidth, try_cast(dvce_screenheight AS USMALLINT) AS ScreenHeight,
    geo_country AS RegionCountry, geo_city AS RegionCity,
    if(is_order, [coalesce(tr_orderid::VARCHAR, sale ->> 'transaction_id', '')], []) AS purchaseID,
    if(is_order, [coalesce(tr_total::VARCHAR, sale ->> 'revenue', sale ->> 'refund_amount', '0')], []) AS purchaseRevenue,
    if(is_order, [coalesce(tr_currency::VARCHAR, sale ->> 'currency', '')], []) AS purchaseCurrency,
    [coalesce(p.id, p.name, '') FOR p IN products] AS productID,
    [coalesce(p.name, '') FOR p IN products] AS productName,
    [coalesce(p.category, '') FOR p IN products] AS productCategory,
    [coalesce(try_cast(p.price AS BIGINT), 0) FOR p IN products] AS productPrice,
    [coalesce(try_cast(p.quantity AS UBIGINT), 1) FOR p IN products] AS productQuantity,
    [product_action FOR p IN products] AS productEventType,
    if(event = 'transaction_item', ti_orderid::VARCHAR, NULL) AS ecommerce  -- by which a line that is sent again is known
FROM events
