from corpora_scripts.command import main

raise SystemExit(main())
