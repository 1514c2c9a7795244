// Package docs tests that the manual's links, and the sources' citations of it, lead somewhere.
// It reads only files, so it also passes in a copy that has no git history.
package docs

import (
	"cmp"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var root = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	require.NoError(t, err)
	return string(text)
}

func manual(t *testing.T) []string {
	t.Helper()
	pages, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return pages
}

// place is a path from the root, and an anchor or "".
type place struct{ file, anchor string }

// links returns where a page's relative links lead.
func links(t *testing.T, page string) (all []place) {
	t.Helper()
	for _, written := range targets(read(t, page)) {
		u, err := url.Parse(written)
		require.NoError(t, err, page)
		if u.Scheme != "" || u.Host != "" {
			continue
		}
		file, fromRoot := strings.CutPrefix(cmp.Or(u.Path, "/"+page), "/")
		if !fromRoot {
			file = path.Join(path.Dir(page), file)
		}
		all = append(all, place{path.Clean(file), u.Fragment})
	}
	return all
}

func checkExists(t *testing.T, from string, to place) {
	t.Helper()
	if _, err := fs.Stat(root, to.file); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, to.file)
	} else if to.anchor != "" && (path.Ext(to.file) != ".md" || !slices.Contains(anchors(read(t, to.file)), to.anchor)) {
		t.Errorf("%s refers to %s#%s, which is no heading", from, to.file, to.anchor)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(manual(t), "README.md", "CHANGELOG.md") {
		for _, to := range links(t, page) {
			checkExists(t, page, to)
		}
	}
}

func TestTheReadmeLinksToEachPage(t *testing.T) {
	linked := links(t, "README.md")
	for _, page := range manual(t) {
		assert.True(t, slices.ContainsFunc(linked, func(to place) bool { return to.file == page }), "README.md has no link to %s", page)
	}
}

var (
	source   = regexp.MustCompile(`\.(go|ya?ml)$|^Dockerfile`)
	citation = regexp.MustCompile(`\b(docs/[\w-]+\.md)\b(?:#([\w-]+))?`)
)

func TestSourcesCitePagesThatExist(t *testing.T) {
	var citations int
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// The last two hold others' code, and what go test -artifacts has kept.
		if entry.IsDir() && slices.Contains([]string{".git", "vendor", "_artifacts"}, entry.Name()) {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && source.MatchString(entry.Name()) {
			for _, match := range citation.FindAllStringSubmatch(read(t, name), -1) {
				citations++
				checkExists(t, name, place{match[1], match[2]})
			}
		}
		return nil
	}))
	assert.Positive(t, citations)
}
