# Turns the data files, cpus.txt first, into C tables. With -v names_only=1 it gives only the
# pairs of a CPU's name and its CPUID string.

function refuse(why) {
    print FILENAME ":" FNR ": " why | "cat >&2"
    failed = 1
    exit 1
}

function need_fields(count) {
    if (NF != count)
        refuse("\"" $1 "\" takes " count - 1 " fields")
}

# A set of cores is a comma list here, and a bit mask in C.
function expand(list,    names, count, i, all) {
    count = split(list, names, ",")
    for (i = 1; i <= count; i++) {
        if (!(names[i] in members))
            refuse("no core is called " names[i])
        all = all (i > 1 ? "," : "") members[names[i]]
    }
    return all
}

function mask(list,    names, count, i, bits) {
    count = split(expand(list), names, ",")
    for (i = 1; i <= count; i++)
        bits += 2 ^ core_index[names[i]]
    return bits "U"
}

function bounds(range,    ends) {
    if (split(range, ends, "-") == 1)
        ends[2] = ends[1]
    return "0x" ends[1] ", 0x" ends[2]
}

function add(table, row) {
    rows[table] = rows[table] "    {" row "},\n"
}

function add_cpu(    kinds, pmus, count, models, names, first, i, vendor) {
    need_fields(7)
    count = split($5, kinds, "+")
    split($6, pmus, "+")
    expand(kinds[1] "," kinds[count])
    vendor = core_vendor[kinds[1]] == "amd" ? "AuthenticAMD" : "GenuineIntel"
    for (i = 1; i <= split($3, models, ","); i++)
        add("cpus", "\"" vendor "\", " $2 ", " bounds(models[i]) ", " bounds($4) ", " count \
            ", {" core_index[kinds[1]] ", " core_index[kinds[count]] "}, {\"" pmus[1] "\", \"" \
            pmus[count] "\"}")
    split(models[1], first, "-")
    for (i = 1; i <= split($7, names, ","); i++)
        add("names", "\"" names[i] "\", \"" vendor "-" $2 "-" first[1] "-" substr($4, 1, 1) "\"")
}

function add_event(    names, i) {
    need_fields(4)
    add("events", "\"" $2 "\", " $3 ", " mask($4) ", " ($1 == "generic"))
    for (i = 1; i <= split(expand($4), names, ","); i++)
        has_event[names[i], $2] = 1
}

function add_term(text, sign, cores,    parts, count, names, i) {
    count = split(text, parts, "*")
    for (i = 1; i <= split(expand(cores), names, ","); i++)
        if (!((names[i], parts[count]) in has_event))
            refuse(names[i] " has no event " parts[count])
    add("terms", "\"" parts[count] "\", " sign (count > 1 ? parts[1] : 1))
    term_count++
}

function add_mapping(    more, halves, count, fields, i, first) {
    while (($NF == "+" || $NF == "-") && (getline more) > 0)
        $0 = $0 " " more
    split($0, halves, " ; ")
    count = split(halves[1], fields, " ")
    if (!preset_count || count < 3 || count % 2 == 0)
        refuse("a mapping is STATUS CORES SUM, under a preset")
    first = term_count + 0
    for (i = 3; i <= count; i += 2) {
        if (i > 3 && fields[i - 1] !~ /^[-+]$/)
            refuse("terms are joined by + or -")
        add_term(fields[i], i > 3 ? fields[i - 1] : "", $2)
    }
    add("mappings", "&presets[" preset_count - 1 "], " mask($2) ", " ($1 != "papi") ", " \
        ($1 == "rough") ", \"" summary (halves[2] ? " (" halves[2] ")" : "") "\", &terms[" first \
        "], " term_count - first)
}

function print_table(type, table) {
    printf "static const struct qp_x86_%s %s[] = {\n%s};\n\n", type, table, rows[table]
}

/^#/ || NF == 0 { next }

$1 == "core" {
    need_fields(6)
    core_index[$2] = core_count + 0
    core_vendor[$2] = $3
    members[$2] = $2
    add("cores", "\"" $2 "\", 1U << " core_count++ ", " ($3 == "amd") ", " $4 ", " $5 ", " \
        ($6 == "all"))
    next
}

$1 == "cores" { need_fields(3); members[$2] = expand($3); next }
$1 == "cpu" { add_cpu(); next }
$1 == "event" || $1 == "generic" { add_event(); next }
$1 == "papi" || $1 == "new" || $1 == "rough" { add_mapping(); next }

$1 == "limit" {
    need_fields(4)
    for (n = 1; n <= split($2, codes, ","); n++)
        add("limits", bounds(codes[n]) ", " (length(codes[n]) == 4 ? "0xffff" : "0xff") ", " $3 \
            ", " mask($4))
    next
}

$1 == "correct" {
    need_fields(6)
    add("corrections", "\"" $2 "\", " $3 ", " $4 ", " $5 ", " mask($6))
    next
}

$1 == "preset" {
    summary = $4
    for (n = 5; n <= NF; n++)
        summary = summary " " $n
    add("presets", "\"" $2 "\", \"" ($3 == "-" ? "" : $3) "\", \"" summary "\"")
    preset_count++
    next
}

{ refuse("unknown keyword " $1) }

END {
    if (failed)
        exit 1
    if (names_only) {
        printf "%s", rows["names"]
        exit
    }
    print_table("core", "cores")
    print_table("cpu", "cpus")
    print_table("event", "events")
    print_table("limit", "limits")
    print_table("correction", "corrections")
    print_table("preset", "presets")
    print_table("term", "terms")
    print_table("mapping", "mappings")
}
