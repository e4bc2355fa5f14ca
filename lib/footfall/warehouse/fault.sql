-- What is wrong with a reject, in words.
multiIf(
    length(raw) > $limit, 'longer than 1 MB',
    NOT isValidUTF8(raw), 'not UTF-8',
    error_class = 'not_an_object', if(isValidJSON(raw), 'JSON, but not an object', 'broken JSON'),
    error_class != 'keyset_mismatch',
    arrayStringConcat(arrayFilter((name, fits) -> NOT fits, $names, $fits), ', '),
    notEmpty(arrayFilter(name -> NOT has(JSONExtractKeys($tamed), name), $names) AS missing),
    concat('lacks ', arrayStringConcat(arraySlice(missing, 1, 3), ', '), if(length(missing) > 3, ' and more', '')),
    notEmpty(arrayFilter(name -> NOT has($names, name), JSONExtractKeys($tamed)) AS extra),
    concat('has the extra key ', if(match(extra[1], '^\\w{1,40}$'), extra[1], '(not shown)')),
    'has a key twice'
)
