-- An event's page: the path of its URL, without the query.
toValidUTF8(if(path(URL) = '', '/', decodeURLComponent(path(URL))))
