package docs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	fence    = regexp.MustCompile("^\\s*(`{3,}|~{3,})(.*)")
	comment  = regexp.MustCompile(`(?s)<!--.*?-->`)
	codeSpan = regexp.MustCompile("``.+?``|`(?:[^`\n]|\n[^`\n])+`")
	heading  = regexp.MustCompile(`(?m)^ {0,3}#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?[ \t]*$`)

	// target is that of a link or an image, or of a reference's definition.
	target = regexp.MustCompile(`(?m)\]\(\s*<?([^\s<>)]+)|^ {0,3}\[[^\]^]+\]:[ \t]+<?([^\s<>]+)`)

	wholeLink   = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pM\pN_ -]`)
)

// prose returns a page without its fenced code blocks and comments.
func prose(page string) string {
	var text strings.Builder
	var open string
	for line := range strings.Lines(strings.ReplaceAll(page, "\r\n", "\n")) {
		match := fence.FindStringSubmatch(line)
		switch {
		case open == "" && match != nil && !strings.Contains(match[2], "`"):
			open = match[1]
		case open == "":
			text.WriteString(line)
		case match != nil && strings.HasPrefix(match[1], open) && strings.TrimSpace(match[2]) == "":
			open = ""
		}
	}
	return comment.ReplaceAllString(text.String(), "")
}

// targets returns where a page's links lead, as they are written.
func targets(page string) (all []string) {
	for _, match := range target.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(page), "code"), -1) {
		all = append(all, match[1]+match[2])
	}
	return all
}

// anchors returns those that GitHub gives a page's headings.
func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(page), -1) {
		text := strings.ToLower(wholeLink.ReplaceAllString(match[1], "$1"))
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(text, ""), " ", "-")
		anchor := base
		for n := 1; slices.Contains(all, anchor); n++ {
			anchor = base + "-" + strconv.Itoa(n)
		}
		all = append(all, anchor)
	}
	return all
}

func TestAnchors(t *testing.T) {
	page := strings.Join([]string{
		"# A consumer's CPU", "## With `read_committed`, or [not](a.md)? ##", "## Größe & kafka-go", "#hashtag",
		"````md", "```", "# in a block", "```", "````", "## Limits", "### Limits", "## Limits",
	}, "\r\n")
	assert.Equal(t, []string{"a-consumers-cpu", "with-read_committed-or-not", "größe--kafka-go", "limits", "limits-1", "limits-2"}, anchors(page))
}

func TestTargets(t *testing.T) {
	page := strings.Join([]string{
		"[two", "lines](a.md#b), [`code`](#c) and ![image](d.png \"title\"), but not `f[T](x)` or <!-- [this](e.md) -->",
		"  ~~~go", "  f[T](y)", "  ~~~", "[reference]: ../f.md",
	}, "\n")
	assert.Equal(t, []string{"a.md#b", "#c", "d.png", "../f.md"}, targets(page))
}
