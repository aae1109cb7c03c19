// Package drill runs a whole chaos run from one description, with no testing.T.
// The mqchaos command is a thin layer over it.
//
//	orders, err := drill.ParseURL("stomp://broker-a,broker-b/queue/orders")
//	result, err := drill.Run(ctx, drill.Plan{Files: []string{"compose.yaml"}, Send: orders}, drill.Options{})
//	fmt.Print(result.Text())
//
// An error means that the run could not be set up, and no fault was made. What
// goes wrong later is in the result, which then cannot be a pass. No password
// of a [URL] is ever printed or saved.
package drill
