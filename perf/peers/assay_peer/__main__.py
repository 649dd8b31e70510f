from assay_peer.worker import main

main()
