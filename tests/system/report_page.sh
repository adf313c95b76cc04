#!/bin/bash
# The HTML report, in Chromium.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

samples=$SRCDIR/tests/results

# Opens the folder's page, runs the script on stdin in it, and leaves what that says in ./said.
browse() { # FOLDER
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update "--user-data-dir=$PWD/profile")
    need chromium
    [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
    quipu report "$1" --format html -o page.html
    {
        cat page.html
        cat <<'END'
<script>
const all = (query) => [...document.querySelectorAll(query)];
const texts = (query) => all(query).map((element) => element.textContent).join("|");
const say = (text) => document.body.append(`\nSAID ${text}\n`);
function point(query, x, y) {
  const element = all(query)[0], box = element.getBoundingClientRect();
  element.dispatchEvent(new MouseEvent("mousemove",
    { clientX: box.left + x * box.width, clientY: box.top + y * box.height }));
  say(texts("#tip"));
}
END
        cat
        echo '</script>'
    } >test.html
    timeout 120 chromium "${flags[@]}" --dump-dom "file://$PWD/test.html" 2>err | sed -n 's/^SAID //p' >said
}

test_the_tree_sorts_and_folds_and_the_pictures_tell_their_values() {
    browse "$samples/job" <<'END'
const names = () => say(all("#tree td:first-child").map((cell) => cell.title).join(" "));
const sortBy = (name) => all("#tree th button").find((button) => button.textContent === name).click();
names();
sortBy("bytes");
names();
all("#tree button.twist")[1].click();
names();
all("#self")[0].click();
say(texts("#tree tbody tr:nth-child(2) td"));
point("#heat canvas", 0.6, 0.5);
point("#matrix canvas", 0.1, 0.9);
say(texts("#placement h3") + " " + texts("#placement .warn"));
END
    expect_match said '^whole program solve compute MPI_Allreduce halo MPI_Sendrecv MPI_Init$'
    expect_match said '^whole program solve MPI_Allreduce compute halo MPI_Sendrecv MPI_Init$'
    expect_match said '^whole program solve MPI_Init$'
    expect_match said 'solve\|40\|10.0 s\|500 ms\|.*\|200\|400\|'
    expect_match said '^rank 2: 9 s$'
    expect_match said '^rank 3 to rank 0: 8 kB in 100 messages$'
    expect_match said '^n2\|n1 2, 3$'
    expect_no_match page.html '(src|href)=|url\(|@import'
}

test_names_stay_text() {
    browse "$samples/threads" <<'END'
say(`${all("img").length} images; ${document.title}`);
say(all("#tree td").filter((cell) => cell.textContent.startsWith("<\/script><img src=x")).length + " cell");
END
    expect_match said '^0 images; ./threads - quipu report$'
    expect_match said '^1 cell$'
}

test_a_series_is_plotted_with_its_gap() {
    browse "$samples/series" <<'END'
say(texts("#plots h3"));
say(all("#plots path")[1].getAttribute("d").split("M").length - 1 + " strokes");
point("#plots svg", 0.99, 0.5);
END
    expect_match said '^package-power\|page-faults\|power/energy-pkg/ \(package 0\)\|'
    expect_match said '^2 strokes$'
    expect_match said '^2 s: 130 W$'
}

test_ten_thousand_ranks_make_a_small_page() {
    need chromium
    "$BUILDDIR/bin/test/make-job" large 10000
    browse large <<'END'
say(all("*").length);
say(texts("#heat .faint"));
END
    expect_between "$(head -n 1 said)" 1000 10000
    expect_match said '601 ms in rank 3333'
    expect_between "$(wc -c <page.html)" 100000 1500000
}

run_tests
