package suite

var CountConnections = countConnections
