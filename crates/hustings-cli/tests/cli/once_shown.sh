# Commands that the manual has shown, and that must therefore keep working.
hustings list
hustings sweep franklin --topology ring:64 --runs 1000
hustings run raft-election --crash leader@1s
hustings check philosophers --topology ring:3
hustings grade peterson --exec 'python3 samples/ring.py' # exits 1
hustings sweep --exec 'python3 samples/raft.py' --chaos --runs 20
hustings check philosophers --topology ring:3 --set meals=unlimited
hustings check ghs --topology path:2 --links reorder --unchecked --trace ghs.jsonl --html ghs.html # exits 1
hustings check ghs --topology grid:4x4 --budget 10000 # exits 3
hustings compare ghs,echo-extinction --topology torus --sizes 16,64,144 --runs 10 --csv torus.csv
hustings compare chang-roberts --ids ascending,random,descending --svg cases.svg
hustings run raft-election --crash leader@1s --restart leader@3s --html raft.html
hustings sweep omega --chaos --runs 200
hustings run quorum-lease --pause leader@1s..3s
hustings check bully --crash 3@1s --restart 3@2s
hustings run bully --partition 1,2@1s..3s # exits 1
hustings run raft-election --partition 1@2s..4s --seed 1 --set pre-vote=true
hustings run chang-roberts --topology samples/round-table.dot
hustings grade chang-roberts --elect lowest --exec 'python3 samples/ring.py' # exits 1
hustings grade samples/ring.toml --exec 'python3 samples/ring.py'
hustings run tree --topology tree:50 --initiators 3
hustings run tree --topology star:50 --set merge=true --set acknowledge=true
hustings run tree --topology ring:8 # exits 2
hustings run tree --topology ring:8 --unchecked # exits 1
hustings sweep echo-extinction --topology random:64,600 --runs 100 --seed 1
hustings sweep echo-adoption --topology random:64,600 --runs 100 --seed 1
hustings run kkm --topology grid:8x8 --set traversal=tarry
hustings run kkm --topology complete:64 --set traversal=complete
hustings run yo-yo --topology random:64,200
hustings sweep itai-rodeh-echo --topology torus:4 --runs 100 --set range=2
hustings run name-intervals --topology grid:3x3 --json
hustings run ghs --topology samples/europe.gml --json --trace run.jsonl
hustings check --exec 'python3 samples/paxos.py' --initiators 2 --crash 1@1s --loss 0.1
hustings check --exec 'python3 samples/token_ring.py' --judge 'python3 samples/token_judge.py'
hustings sweep --exec 'python3 samples/token_ring.py' --judge 'python3 samples/token_judge.py' --duplicate 0.2 --runs 20 --seed 1 # exits 1
hustings run drinking --topology random:20,40 --set eat=50ms..80ms --json
hustings run franklin --topology ring:64 --ids bit-reversal --ports shuffled --links reorder
hustings run peterson-fibonacci --topology ring:89 --ids fibonacci --delay pareto:1ms
hustings run peterson --topology ring:3 --ids 3,1,2 --elect lowest
hustings run variable-speeds --topology ring:3 --ids 200,300,400 # exits 2
hustings sweep coin-flip --runs 20000 --seed 1
hustings run peterson-alternating --ports shuffled --seed 1 --unchecked # exits 1
hustings run time-slice --ids descending --set size=4 --unchecked # exits 1
hustings run itai-rodeh --topology ring:4 --set range=1 --budget 1000 --unchecked # exits 1
hustings run itai-rodeh --topology ring:6 --set size=7 --seed 1 --unchecked # exits 1
hustings run echo-extinction --topology random:40,90 --initiators 5 --delay pareto:1ms --seed 7
hustings sweep echo --loss 0.01 --runs 100 --seed 1 # exits 1
hustings sweep ghs --links reorder --unchecked --runs 100 --seed 1 # exits 1
hustings sweep ghs --links reorder --unchecked --runs 100 --seed 1 --trace smallest.jsonl # exits 1
hustings run ghs --schedule smallest.jsonl # exits 1
hustings run bipartite --topology bipartite:50 --ports shuffled
hustings run chordal-sqrt --topology chordal:997
hustings run chordal-log --topology chordal:997 --stagger 50ms
hustings run chordal-log --topology complete:64 # exits 2
hustings run torus-rendezvous --topology torus:30 --stagger 1s
hustings run torus-rendezvous --initiators 3 # exits 2
hustings run hypercube-broadcast --topology hypercube:10
hustings run hypercube --topology hypercube:11 --initiators 1
hustings run hypercube --ports shuffled # exits 2
hustings run unoriented-election --topology hypercube:10 --ports shuffled --initiators 1
hustings run unoriented-election --topology hypercube:10 --ports shuffled
hustings run sifting-election --topology hypercube:10 --ports shuffled
hustings run ghs --topology hypercube:10 --ports shuffled
