"""The 47 columns of a hit. The tables, the parser and the manual's list all derive from this one declaration."""

_DECLARED = [
    ("WatchID VisitID ClientID", "UInt64"),
    ("CounterID", "UInt32"),
    ("EventDate", "Date"),
    ("UTCEventTime", "DateTime('UTC')"),
    ("ClientTimeZone", "Int16"),
    ("EventType", "LowCardinality(String)"),
    ("Sign", "Int8"),
    ("URL Referer Title UTMSource UTMMedium UTMCampaign UTMContent UTMTerm LastTrafficSource", "String"),
    ("HasGCLID", "UInt8"),
    ("YCLID", "UInt64"),
    ("Browser", "String"),
    ("BrowserMajorVersion", "UInt16"),
    ("BrowserLanguage OperatingSystem OperatingSystemRoot", "String"),
    ("DeviceCategory", "UInt8"),
    ("MobilePhoneModel", "String"),
    ("ScreenWidth ScreenHeight", "UInt16"),
    ("IPAddress RegionCountry RegionCity", "String"),
    ("RegionCountryID RegionCityID", "UInt32"),
    ("GoalsReached", "Array(UInt32)"),
    ("ParsedParamsKey1 purchaseID", "Array(String)"),
    ("purchaseRevenue", "Array(Float64)"),
    ("purchaseCurrency purchaseCoupon productID productName productCategory", "Array(String)"),
    ("productPrice", "Array(Int64)"),
    ("productQuantity", "Array(UInt64)"),
    ("productEventType", "Array(String)"),
    ("ecommerce", "String"),
]
COLUMNS = {name: kind for names, kind in _DECLARED for name in names.split()}
KEY_FIELDS = ("WatchID", "VisitID", "ClientID", "EventDate", "UTCEventTime")
