name: <short-name in a-z, 0-9 and hyphens>
goal: "<what the team is for>"
work_units: ["<a kind of work that recurs>"]
agents:
  - name: <agent-name>
    role: <implementer, qa, reviewer, critic, planner or interviewer>
    purpose: "<when to use this agent, in one line>"
    duties: ["<a duty that is particular to this repository>"]
skills:
  - name: <skill-name>
    purpose: "<when to use this skill, in one line>"
    steps: ["<a step, with its real command>"]
artifacts: ["<what an agent hands over, and what that must hold>"]
protocol: ["<who works after whom>"]
verification: ["<a command or an inspection that every change gets>"]
style: ["<when to ask the person>"]
constraints: ["<what no agent may do>"]
