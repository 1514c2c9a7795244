package grouplag

import (
	"regexp/syntax"
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/config"
)

// mostNames is how many names one pattern may spell out. One with more is no list of groups.
const mostNames = 100

// namedGroups returns the watched groups whose names the options spell out, in order.
func namedGroups(cfg *config.Config, watched *config.Filter) (names []string) {
	patterns := slices.Clone(cfg.Groups.Include)
	for _, g := range cfg.GroupLimits {
		patterns = append(patterns, g.Pattern)
	}
	for _, pattern := range patterns {
		if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil { // The filter has reported any error.
			names = append(names, spelledOut(parsed)...)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || !watched.Takes(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// spelledOut returns the names in a pattern such as billing-(eu|us), and none for one such as billing-.*.
func spelledOut(pattern *syntax.Regexp) (names []string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		return []string{string(pattern.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"."} // Names have dots, and few users escape them.
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText:
		return []string{""}
	case syntax.OpQuest:
		names = append(spelledOut(pattern.Sub[0]), "")
	case syntax.OpCharClass:
		for span := range slices.Chunk(pattern.Rune, 2) {
			for r := span[0]; r <= span[1] && len(names) <= mostNames; r++ {
				names = append(names, string(r))
			}
		}
	case syntax.OpCapture, syntax.OpAlternate:
		for _, choice := range pattern.Sub {
			names = append(names, spelledOut(choice)...)
		}
	case syntax.OpConcat:
		names = []string{""}
		for _, part := range pattern.Sub {
			if names = joinEach(names, spelledOut(part)); len(names) > mostNames {
				return nil
			}
		}
	default:
	}
	if len(names) > mostNames {
		return nil
	}
	return names
}

func joinEach(heads, tails []string) (joined []string) {
	for _, head := range heads {
		for _, tail := range tails {
			joined = append(joined, head+tail)
		}
	}
	return joined
}
