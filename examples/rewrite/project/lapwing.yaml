model: anthropic/scripted # a script on loopback, not a real model
budget: {tokens: 2000000}
