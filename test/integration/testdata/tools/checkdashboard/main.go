// Checkdashboard checks a dashboard against Grafana's schema, as the
// Foundation SDK has it. An unknown field or a wrong type is an error.
package main

import (
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: checkdashboard FILE")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	plugins.RegisterDefaultPlugins()
	var board dashboard.Dashboard
	// It gives an empty list of errors, not nil, when all is well.
	if err := board.UnmarshalJSONStrict(text); err != nil && err.Error() != "" {
		log.Fatal(err)
	}
	if err := board.Validate(); err != nil {
		log.Fatal(err)
	}
}
