from django.urls import include, path
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.routers import SimpleRouter

from booking import views

router = SimpleRouter()
router.register("pets", views.PetViewSet, basename="pet")
router.register("vets", views.VetViewSet, basename="vet")
router.register("appointments", views.AppointmentViewSet, basename="appointment")

urlpatterns = [
    path("api/login/", obtain_auth_token),
    path("api/me/", views.ProfileView.as_view()),
    path("api/reports/workload/", views.WorkloadView.as_view()),
    path("api/", include(router.urls)),
]
