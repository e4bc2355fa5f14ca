"""The web marts, calculated from the input files with pandas alone. Each is keyed by its index."""

import json
from urllib.parse import unquote, urlsplit

import pandas as pd
import pyarrow as pa


def site(url):
    return (urlsplit(url).hostname or "").removeprefix("www.")


def read_events(paths):
    hits = [json.loads(line) for path in paths for line in pa.input_stream(path).read().splitlines()]
    events = pd.DataFrame(hits).astype({"ClientID": "uint64"})
    events = events.assign(date=pd.to_datetime(events["EventDate"]), at=pd.to_datetime(events["UTCEventTime"]))
    events = (
        events.drop_duplicates("WatchID")
        .query("ClientID != 0")
        .sort_values(["ClientID", "at", "WatchID"], ignore_index=True)
    )
    gap = events.groupby("ClientID")["at"].diff()
    return events.assign(
        session=(gap.isna() | (gap > pd.Timedelta("30min"))).cumsum(),
        path=[unquote(urlsplit(url).path) or "/" for url in events["URL"]],
        is_view=events["EventType"] == "pageview",
        orders=events["purchaseID"].map(len),
        revenue=events["purchaseRevenue"].map(sum),
    )


def marts(events, steps=("add_to_cart", "/cart", "/checkout", "purchase")):
    grouped, views = events.groupby("session"), events[events["is_view"]]
    sessions = grouped.head(1).set_index("session").assign(
        events=grouped.size(),
        views=grouped["is_view"].sum(),
        seconds=(grouped["at"].max() - grouped["at"].min()).dt.total_seconds(),
        orders=grouped["orders"].sum(),
        revenue=grouped["revenue"].sum(),
        entry=views.groupby("session")["path"].first().combine_first(grouped["path"].first()),
        exit=views.groupby("session")["path"].last().combine_first(grouped["path"].last()),
    )  # fmt: skip
    by_day, first_days = events.groupby("date"), sessions.groupby("ClientID")["date"].min()
    sales = {"purchases": by_day["orders"].sum(), "revenue": by_day["revenue"].sum()}
    traffic = {
        "events": by_day.size(),
        "visitors": by_day["ClientID"].nunique(),
        "sessions": sessions.groupby("date").size(),
        "pageviews": by_day["is_view"].sum(),
        "new_visitors": first_days.value_counts(),
        "bounce_rate": ((sessions["events"] == 1) & (sessions["views"] == 1)).groupby(sessions["date"]).mean(),
        "mean_duration_seconds": sessions.groupby("date")["seconds"].mean(),
    }
    pages = {
        "views": views.groupby(["date", "path"]).size(),
        "visitors": views.groupby(["date", "path"])["ClientID"].nunique(),
        "entries": sessions.groupby(["date", sessions["entry"].rename("path")]).size(),
        "exits": sessions.groupby(["date", sessions["exit"].rename("path")]).size(),
    }
    moves = views.assign(
        date=views["session"].map(sessions["date"]), next_path=views.groupby("session")["path"].shift(-1)
    )
    return {
        "daily_traffic": pd.DataFrame(traffic | sales).rename_axis("date"),
        "revenue": pd.DataFrame(sales),
        "pages": pd.DataFrame(pages).fillna(0),
        "paths": moves[moves["path"] != moves["next_path"]]
        .groupby(["date", "path", "next_path"])
        .size()
        .to_frame("moves"),
        "funnel": _funnel(events, sessions, steps),
        "sources": _sources(sessions),
        "retention": _retention(sessions, first_days),
        "products": _products(events),
        "audience": _audience(sessions),
    }


def _funnel(events, sessions, steps):
    depths = dict.fromkeys(sessions.index, 0)
    for session, token in zip(
        events["session"], events["path"].where(events["is_view"], events["EventType"]), strict=True
    ):
        depths[session] += token in steps[depths[session] : depths[session] + 1]
    reached = {step: (pd.Series(depths) >= step).groupby(sessions["date"]).sum() for step in range(len(steps) + 1)}
    return pd.DataFrame(reached).rename_axis(columns="step").stack().to_frame("sessions")


def _sources(sessions):
    rows, first, last = [], {}, {}
    for row in sessions.itertuples():
        referrer = site(row.Referer) if site(row.Referer) != site(row.URL) else ""
        touch = (row.LastTrafficSource, row.UTMSource or referrer, row.UTMCampaign)
        if touch[:2] in (("direct", ""), ("internal", "")):
            touch = ("direct", "", "")
        else:
            last[row.ClientID] = touch
        credits = {
            "session": touch,
            "first_touch": first.setdefault(row.ClientID, touch),
            "last_non_direct": last.get(row.ClientID, touch),
        }
        rows += [
            (row.date, model, *credit, 1, row.orders > 0, row.orders, row.revenue) for model, credit in credits.items()
        ]
    keys = ["date", "model", "source", "origin", "campaign"]
    return (
        pd.DataFrame(rows, columns=[*keys, "sessions", "converting_sessions", "purchases", "revenue"])
        .groupby(keys)
        .sum()
    )


def _retention(sessions, first_days):
    days = sessions.assign(period="day", cohort=sessions["ClientID"].map(first_days))[
        ["date", "period", "cohort", "ClientID"]
    ]
    mondays = {name: days[name] - pd.to_timedelta(days[name].dt.day_of_week, "D") for name in ("date", "cohort")}
    both = pd.concat([days, days.assign(period="week", **mondays)])
    return both.groupby(["date", "period", "cohort"])["ClientID"].nunique().to_frame("visitors")


def _products(events):
    columns = ["productID", "productEventType", "productQuantity"]
    items = events[events["productID"].map(len) > 0].explode(columns)
    rows = [(row.date, row.productID, row.productEventType, row.productQuantity) for row in items.itertuples()]
    rows += [
        (row.date, row.path.split("/")[2], "detail", 0)
        for row in events[events["is_view"] & events["path"].str.startswith("/product/")].itertuples()
        if "detail" not in row.productEventType
    ]
    counts = [
        (*keys, action == "detail", action == "add", units * (action == "purchase")) for *keys, action, units in rows
    ]
    return (
        pd.DataFrame(counts, columns=["date", "product_id", "views", "cart_adds", "units"])
        .groupby(["date", "product_id"])
        .sum()
    )


def _audience(sessions):
    named = sessions.assign(device=sessions["DeviceCategory"].map({1: "desktop", 2: "phone", 3: "tablet", 4: "TV"}))
    named = named.rename(
        columns={
            "Browser": "browser",
            "OperatingSystemRoot": "system",
            "RegionCountry": "country",
            "RegionCity": "city",
        }
    )
    rows = named.melt(["date", "ClientID"], ["device", "browser", "system", "country", "city"], "dimension")
    return rows.groupby(["date", "dimension", "value"]).agg(
        sessions=("ClientID", "size"), visitors=("ClientID", "nunique")
    )
