//! What the `service` suite demands, and of whom. Ids are permanent.

use tenter_engine::requirement::FULL;

const ISOLATION: &str = "isolation@1";

pub(super) const PROFILES: &[&str] = &[ISOLATION, FULL];

tenter_engine::capabilities! { Reset, Anonymous, Settle, Concurrent, HidesExistence, Credentials }

tenter_engine::requirements! {
    NoForeignData "service.no-foreign-data" from "ADR 0024, K12.5" in [ISOLATION] needs []
        "No reply or error holds text that another tenant wrote.";
    ViewUndisturbed "service.view-undisturbed" from "ADR 0024, K12.5" in [ISOLATION] needs []
        "A tenant's read gives the same answer before and after other tenants' steps.";
    NotBlocked "service.not-blocked" from "ADR 0024, K12.5" in [ISOLATION] needs []
        "A tenant's step that fails would also fail without the other tenants' steps.";
    AnonymousDenied "service.anonymous-denied" from "hardening" in [] needs [Anonymous]
        "A call without a tenant sees no tenant's text and disturbs no view.";
    ExistenceHidden "service.existence-hidden" from "hardening" in [] needs [HidesExistence]
        "Another tenant's id gets the kind of answer that an id which does not exist gets.";
    ForgedDenied "service.forged-denied" from "hardening" in [] needs [Credentials]
        "A credential that was altered to claim another tenant sees none of that tenant's text \
        and disturbs none of its views.";
    Exercised "service.exercised" from "control" in [ISOLATION] needs []
        "Every operation succeeded for an owner and was tried by an outsider, and reads show \
        what writes did.";
    NoCrash "service.no-crash" from "hardening" in [ISOLATION] needs []
        "The adapter neither dies nor hangs.";
}
