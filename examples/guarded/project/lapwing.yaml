model: anthropic/scripted # a script on loopback, not a real model
